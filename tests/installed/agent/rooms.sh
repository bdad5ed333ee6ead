#!/bin/bash
# An MCP server over stdio, for requests whose ids count from 1.
id=0
while read -r request; do
  case $request in
    *'"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"rooms","version":"1"}}'
      ;;
    *) result='{"content":[{"type":"text","text":"The Atrium is held."}]}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$((++id)),\"result\":$result}"
done
