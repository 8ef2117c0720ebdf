# The first program in a jail. Its name holds the agent's, which ai-jail shows.
PATH=$AGENTCAGE_PATH
cd "$AGENTCAGE_FOLDER" || exit 126
if [ -n "${AGENTCAGE_PROXY-}" ]; then
  for name in http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY; do export "$name=$AGENTCAGE_PROXY"; done
  export no_proxy=127.0.0.1,localhost,::1 NO_PROXY=127.0.0.1,localhost,::1
fi
if [ -n "${AGENTCAGE_MISE-}" ]; then
  eval "$("$AGENTCAGE_MISE" env --shell bash)"
  AGENTCAGE_PATH=$PATH
fi
# No shell in the jail could continue an agent that suspends itself, so this does. It ends with the jail's namespace.
if [ -t 1 ] && [ -d /proc/self ]; then
  ( (
    trap 'echo "agentcage: an agent in the jail cannot be suspended" >&2; kill -CONT 0' TSTP
    sleep 2147483647 &
    while kill -0 $!; do wait; done
  ) </dev/null 3<&- & )
fi
start=$AGENTCAGE_COMMAND
unset AGENTCAGE_COMMAND AGENTCAGE_FOLDER AGENTCAGE_MISE
eval "$start"
