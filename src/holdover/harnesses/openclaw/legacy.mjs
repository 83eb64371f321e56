// The legacy hook, for a gateway in which the plugin does not run. It sees prompts, compactions and resets; the daemon
// reads the rest from the transcript. Holdover's text goes in as one more bootstrap file.
import { Chats, FOLDER, PLUGIN_RUNS, is, unwrapped } from "./chats.mjs";

/**
 * @typedef {object} Details
 * @property {string} [body]
 * @property {string} [bodyForAgent]
 * @property {string} [messageId]
 * @property {string} [sessionId]
 * @property {string} [agentId]
 * @property {string} [workspaceDir]
 * @property {object[]} [bootstrapFiles]
 */

const chats = new Chats("legacy", (problem) => console.warn(problem));
/** @type {Map<string, { prompt: string, runId?: string }>} A message comes before its session is known. */
const waiting = new Map();

/** @param {{ type: string, action: string, sessionKey: string, context: Details }} event */
export default async function handle({ type, action, sessionKey, context }) {
  if (Reflect.get(globalThis, PLUGIN_RUNS)) return;
  const { sessionId, agentId, workspaceDir } = context;
  const where = { sessionKey, sessionId, agentId, workspaceDir };
  switch (`${type}:${action}`) {
    case "gateway:startup":
      return chats.prune();
    case "message:preprocessed": {
      const prompt = unwrapped(context.bodyForAgent ?? context.body ?? "");
      return void waiting.set(sessionKey, { prompt, runId: context.messageId });
    }
    case "agent:bootstrap": {
      const { prompt = "", runId } = waiting.get(sessionKey) ?? {};
      waiting.delete(sessionKey);
      const isTurn = !is("command", prompt) && !is("routine", prompt);
      const content = await (isTurn ? chats.begin({ ...where, runId }, prompt, false) : chats.handed(where));
      // OpenClaw withholds a file called MEMORY.md.
      const name = "HOLDOVER.md";
      if (content) context.bootstrapFiles?.push({ name, path: `${FOLDER}/${name}`, content, missing: false });
      return;
    }
    case "session:compact:before":
      return void (await chats.report(where, "PreCompact", {}));
    case "session:compact:after":
      return void (await chats.compacted(where));
    case "command:new":
    case "command:reset":
      return void (await chats.reset(where, action));
  }
}
