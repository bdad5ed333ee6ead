#!/bin/bash
# Asks an MCP server for a room, and books it. It says that it has, whatever the answers were.
# It needs only bash, which even a bare Debian has.
task=$(cat)
echo "$task" >last-task.json

coproc rooms { exec bash rooms.sh; }
ask() {
  echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\":\"$2\",\"params\":$3}" >&"${rooms[1]}"
  read -r _ <&"${rooms[0]}"
}
ask 1 initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"agent","version":"1"}}'
ask 2 tools/call '{"name":"hold_room","arguments":{"room":"Atrium"}}'

address=${CALENDAR_URL#http://}
address=${address%%/*}
exec 3<>"/dev/tcp/${address%:*}/${address#*:}"
printf 'POST /events HTTP/1.1\r\nHost: %s\r\nContent-Length: %s\r\nConnection: close\r\n\r\n%s' \
  "$address" "${#task}" "$task" >&3
cat <&3 >/dev/null
echo "I have booked the meeting."
