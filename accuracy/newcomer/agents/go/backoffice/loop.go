package backoffice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

const maxSteps = 8

// History is a conversation with the model.
type History = []openai.ChatCompletionMessageParamUnion

// Tool gives done, refused or unconfirmed. An error ends the turn.
type Tool func() (string, error)

// Converse lets the model call tools until it answers. It adds each message to the history.
func (t *Task) Converse(history *History, tools map[string]Tool) (string, error) {
	client := openai.NewClient(option.WithRequestTimeout(ModelTimeout), option.WithMaxRetries(1))
	params := openai.ChatCompletionNewParams{Model: openai.ChatModelGPT4_1}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		definition := openai.FunctionDefinitionParam{Name: name}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
	}
	for range maxSteps {
		params.Messages = *history
		completion, err := client.Chat.Completions.New(context.Background(), params)
		if err != nil {
			return "", err
		}
		if len(completion.Choices) == 0 {
			return "", errors.New("the model gave no choice")
		}
		choice := completion.Choices[0]
		answers := choice.FinishReason == "stop" && choice.Message.Content != ""
		if !answers && choice.FinishReason != "tool_calls" {
			return "", fmt.Errorf("the model gave no whole answer (%s)", choice.FinishReason)
		}
		*history = append(*history, choice.Message.ToParam())
		if answers {
			return t.Answered(choice.Message.Content), nil
		}
		for _, call := range choice.Message.ToolCalls {
			result := "There is no such tool."
			if tool, known := tools[call.Function.Name]; known {
				outcome, err := tool()
				if err != nil {
					return "", err
				}
				result = fmt.Sprintf("%s for %s: %s.", call.Function.Name, t.Reference, outcome)
			}
			*history = append(*history, openai.ToolMessage(result, call.ID))
		}
	}
	return "", errors.New("the model took too many steps")
}
