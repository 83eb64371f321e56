// The plugin: reports prompts, tool calls, replies, compactions and sub-agents, adds Holdover's text to the system
// prompt, stops a forbidden command once, and makes the session editor's forks.
import { Chats, PLUGIN_RUNS, is, unwrapped } from "./chats.mjs";
import { FORK_METHOD, forkMethod } from "./fork.mjs";
import { INSTALLED } from "./installed.mjs";

/**
 * @typedef {import("./chats.mjs").Where & { trigger?: string, requesterSessionKey?: string }} Context
 * @typedef {{ role?: string, content?: unknown, stopReason?: string }} Message
 * @typedef {{ sessionKey?: string, message?: Message }} TranscriptUpdate
 *
 * @typedef {object} Events
 * @property {{ prompt?: string, messages?: Message[] }} before_prompt_build
 * @property {{ toolName: string, params?: { id?: unknown, args?: object }, toolCallId?: string, error?: string,
 *   result?: { content?: unknown, details?: { status?: string, exitCode?: number } } }} after_tool_call
 * @property {{ toolName: string, params?: object }} before_tool_call
 * @property {{ messages?: Message[] }} agent_end
 * @property {{ reason?: string }} session_end
 * @property {{ childSessionKey: string }} subagent_spawned
 * @property {{ targetSessionKey: string, outcome?: string }} subagent_ended
 * @property {object} before_compaction
 * @property {object} after_compaction
 * @property {object} gateway_start
 * @property {object} gateway_stop
 *
 * @typedef {object} Api
 * @property {{ plugins?: { entries?: Record<string, { hooks?: Record<string, boolean> }> },
 *   session?: { store?: string } }} [config]
 * @property {(name: string, handle: import("./fork.mjs").ForkMethod, options: { scope: string }) => void} [registerGatewayMethod]
 * @property {{ events?: { onSessionTranscriptUpdate?: (listen: (update: TranscriptUpdate) => void) => unknown } }} [runtime]
 * @property {{ warn: (message: string) => void }} logger
 * @property {<Name extends keyof Events>(name: Name, handle: (event: Events[Name], context: Context) => unknown) => void} on
 */

/** @param {unknown} content */
function textOf(content) {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((block) => (block?.type === "text" && block.text ? [block.text] : [])).join("\n");
}

/** @param {Message[]} messages */
function lastReply(messages) {
  const last = messages.findLast(({ role }) => role === "assistant" || role === "user");
  return last?.role === "assistant" && !["aborted", "error"].includes(last.stopReason ?? "") ? textOf(last.content) : "";
}

/** @param {Api} api */
function register(api) {
  const allowed = api.config?.plugins?.entries?.holdover?.hooks;
  if (!allowed?.allowConversationAccess || allowed.allowPromptInjection === false) {
    api.logger.warn("Holdover's plugin may not read or add to conversations, so it is idle. See `holdover doctor`.");
    return;
  }
  const chats = new Chats("plugin", (problem) => api.logger.warn(problem));
  /** @type {Set<string | undefined>} The chats whose turn is a heartbeat or the like. */
  const inRoutine = new Set();
  /** @type {Map<string | undefined, string | undefined>} Which chat started each sub-agent. */
  const parents = new Map();
  /** @type {Map<string | undefined, { context: Context, reported: Set<string> }>} Each chat's running turn. */
  const running = new Map();
  let isListening = false;

  /**
   * Reports a message with private text that steers a running turn, ahead of the calls that follow it.
   *
   * The hooks tell of a message when it arrives, and it may then wait for a turn of its own. It enters the transcript
   * when the turn takes it up. The transcript also gets the turn's first prompt, and may announce a message twice.
   *
   * @param {TranscriptUpdate} update
   */
  function reportPrivateSteering({ sessionKey, message }) {
    const turn = running.get(sessionKey);
    if (!turn || message?.role !== "user") return;
    const prompt = unwrapped(textOf(message.content));
    if (!/<private/i.test(prompt) || turn.reported.has(prompt)) return;
    turn.reported.add(prompt);
    chats.report(turn.context, "UserPromptSubmit", { prompt, is_steering: true });
  }

  api.registerGatewayMethod?.(FORK_METHOD, forkMethod(api.config?.session?.store), { scope: "operator.admin" });

  Reflect.set(globalThis, PLUGIN_RUNS, true);
  api.on("gateway_start", () => {
    Reflect.set(globalThis, PLUGIN_RUNS, true);
    chats.prune();
  });
  api.on("gateway_stop", () => void Reflect.deleteProperty(globalThis, PLUGIN_RUNS));

  api.on("before_prompt_build", async (event, context) => {
    Reflect.set(globalThis, PLUGIN_RUNS, true);
    const prompt = unwrapped(event.prompt ?? "");
    const isRoutine = ["heartbeat", "memory"].includes(context.trigger ?? "") || is("routine", prompt);
    inRoutine[isRoutine ? "add" : "delete"](context.sessionKey);
    if (isRoutine) running.delete(context.sessionKey);
    else running.set(context.sessionKey, { context, reported: new Set([prompt]) });
    // OpenClaw registers a plugin several times, and only the one whose hooks it calls should listen.
    if (!isListening) api.runtime?.events?.onSessionTranscriptUpdate?.(reportPrivateSteering);
    isListening = true;
    const text = await (isRoutine ? chats.handed(context) : chats.begin(context, prompt, !!event.messages?.length));
    return text ? { appendSystemContext: text } : undefined;
  });

  api.on("before_tool_call", async ({ toolName, params }, context) => {
    if (!["exec", "bash"].includes(toolName) || inRoutine.has(context.sessionKey)) return undefined;
    const blockReason = await chats.report(context, "PreToolUse", { tool_name: toolName, tool_input: params });
    return blockReason ? { block: true, blockReason } : undefined;
  });

  api.on("after_tool_call", async ({ toolName, params, toolCallId, result, error }, context) => {
    // A tool from OpenClaw's catalogue is called through another. Both report, and the transcript has the outer call.
    if (toolCallId?.startsWith("tool_search_code:")) return;
    const isWrapped = toolName === "tool_call" && typeof params?.id === "string";
    const name = isWrapped ? String(params.id).replace(/^.*:/, "") : toolName;
    if (inRoutine.has(context.sessionKey) || INSTALLED.unrecordedTools.includes(name)) return;
    const details = { status: result?.details?.status, exitCode: result?.details?.exitCode };
    await chats.report(context, "PostToolUse", {
      tool_name: name,
      tool_use_id: toolCallId,
      tool_input: isWrapped ? params.args : params,
      tool_response: { content: textOf(result?.content) || error, details, isError: Boolean(error) },
    });
  });

  api.on("agent_end", async (event, context) => {
    running.delete(context.sessionKey);
    if (inRoutine.delete(context.sessionKey)) return;
    const fields = { last_assistant_message: lastReply(event.messages ?? []) };
    const stopped = chats.report(context, "Stop", fields);
    const parent = parents.get(context.sessionKey);
    if (parent) {
      const about = { agent_id: context.sessionKey, agent_type: "subagent" };
      await chats.report({ sessionKey: parent }, "SubagentStop", { ...fields, ...about });
    }
    await stopped;
  });

  api.on("before_compaction", async (_, context) => void (await chats.report(context, "PreCompact", {})));
  api.on("after_compaction", async (_, context) => void (await chats.compacted(context)));

  api.on("session_end", async ({ reason = "reset" }, context) => {
    // After these, the same conversation goes on.
    if (reason === "shutdown" || reason === "restart") await chats.report(context, "SessionEnd", { reason });
    else if (reason !== "compaction") await chats.reset(context, reason);
  });

  api.on("subagent_spawned", async ({ childSessionKey }, { requesterSessionKey }) => {
    parents.set(childSessionKey, requesterSessionKey);
    // Ahead of the sub-agent's own events, so that the hook client knows if it belongs to a private turn.
    const about = { agent_id: childSessionKey, agent_type: "subagent" };
    await chats.report({ sessionKey: requesterSessionKey }, "SubagentStart", about, { sessionKey: childSessionKey });
  });

  api.on("subagent_ended", async ({ targetSessionKey, outcome = "ended" }) => {
    parents.delete(targetSessionKey);
    await chats.reset({ sessionKey: targetSessionKey }, outcome);
    await chats.discard({ sessionKey: targetSessionKey });
  });
}

export default { id: "holdover", name: "Holdover", register };
