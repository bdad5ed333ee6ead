// generateContent. A stream has CRLF line ends and no sentinel, and a tool call comes in one piece,
// in the chunk that ends the stream.
const failure = (code, status, message, details) => ({
  status: code,
  body: { error: { code, message, status, details } },
});
const detail = (type, fields) => ({ "@type": `type.googleapis.com/google.rpc.${type}`, ...fields });
const invalid = (message, details) => failure(400, "INVALID_ARGUMENT", message, details);
const exhausted = (quotaId, ...more) =>
  failure(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", [
    detail("QuotaFailure", { violations: [{ quotaId }] }),
    ...more,
  ]);

const errors = {
  server: failure(500, "INTERNAL", "An internal error has occurred."),
  overloaded: failure(503, "UNAVAILABLE", "The model is overloaded."),
  rate: exhausted(
    "GenerateRequestsPerMinutePerProjectPerModel",
    detail("RetryInfo", { retryDelay: "1s" }),
  ),
  quota: exhausted("GenerateRequestsPerDayPerProjectPerModel"),
  key: invalid("API key not valid.", [detail("ErrorInfo", { reason: "API_KEY_INVALID" })]),
  context: invalid("The input token count (1100000) exceeds the maximum allowed (1048576)."),
};

const signature = "c2lnbmVk";
const data = (value) => `data: ${JSON.stringify(value)}\r\n\r\n`;

const callPart = ({ name, fragments }) => ({
  functionCall: { name, args: JSON.parse(fragments.join("")) },
  thoughtSignature: signature,
});

const chunk = ({ turn, usage: { input, output } }, part, last) => ({
  candidates: [
    { content: { parts: [part], role: "model" }, ...(last && { finishReason: "STOP" }), index: 0 },
  ],
  usageMetadata: {
    promptTokenCount: input,
    ...(last && { candidatesTokenCount: output }),
    totalTokenCount: input + (last ? output : 0),
  },
  modelVersion: "scripted",
  responseId: `response-${turn}`,
});

export const gemini = {
  route: /^\/(v1beta|v1beta1\/projects\/.+\/publishers\/google)\/models\/[^/]+:(generateContent|streamGenerateContent)$/,
  errors,
  invalid,
  streamErrors: { error: data(errors.overloaded.body) },

  read({ contents, tools }, path) {
    const parts = contents.flatMap((content) => content.parts);
    return {
      tools,
      stream: path.endsWith(":streamGenerateContent"),
      results: parts.filter((x) => x.functionResponse).map((x) => JSON.stringify(x)),
      invalid:
        parts.some((x) => x.functionCall && x.thoughtSignature !== signature) &&
        "Function call is missing a thought_signature in functionCall parts.",
    };
  },

  whole: (said) =>
    chunk(said, said.call ? callPart(said.call) : { text: said.words.join("") }, true),

  events(said) {
    const parts = said.call ? [callPart(said.call)] : said.words.map((text) => ({ text }));
    return parts.map((part, i) => data(chunk(said, part, i === parts.length - 1)));
  },
};
