// The session of one folder of a window, told to the hook client as an agent's would be.
import { randomUUID } from "node:crypto";

// Saving automatically would otherwise report one file every second.
const REPEAT_MS = 60_000;
// After this, work on files no longer counts as part of the latest request, which would stay in every brief.
const REQUEST_MS = 30 * 60_000;

export class Recorder {
  /** @type {string} */
  key = randomUUID();
  /** @type {string | undefined} */
  #turn;
  #promptedAt = 0;
  #hasChat = false;
  /** @type {Map<string, number>} When each thing was last reported, since the last pause. */
  #reported = new Map();
  /** @type {NodeJS.Timeout | undefined} */
  #idle;
  #queue = Promise.resolve("");
  #deliver;
  #idleMs;

  /**
   * @param {string} folder
   * @param {(payload: Record<string, unknown>) => Promise<string>} deliver Never rejects.
   * @param {() => number} idleMs
   */
  constructor(folder, deliver, idleMs) {
    this.folder = folder;
    this.#deliver = deliver;
    this.#idleMs = idleMs;
    this.#send("SessionStart", { source: "startup" });
  }

  /**
   * @param {"FileSave" | "FileOpen"} tool
   * @param {string} path
   */
  touched(tool, path) {
    if (this.#turn && !this.#idle && Date.now() - this.#promptedAt > REQUEST_MS) {
      this.#changeSession("idle");
      this.#send("SessionStart", { source: "startup" });
    }
    this.#working();
    const what = `${tool} ${path}`;
    if (Date.now() - (this.#reported.get(what) ?? 0) < REPEAT_MS) return;
    this.#reported.set(what, Date.now());
    this.#send("PostToolUse", { tool_use_id: randomUUID(), tool_name: tool, tool_input: { path } });
  }

  /**
   * Something that the user said to no model.
   * @param {string} prompt
   */
  requested(prompt) {
    this.#working();
    return this.#prompt(prompt, false);
  }

  /**
   * The first chat joins the window's session. Any other has its own, since its model knows nothing of the first.
   * @param {string} prompt
   * @param {string} [earlier] The session of the chat's earlier turns.
   * @returns {Promise<string>} The text for the model.
   */
  async asked(prompt, earlier) {
    const starts = earlier !== this.key;
    if (starts && (earlier || this.#hasChat)) this.#changeSession("new chat", earlier);
    this.#hasChat = true;
    const atStart = starts && this.#send("SessionStart", { source: earlier ? "resume" : "startup", injects: true });
    return (await Promise.all([atStart, this.#prompt(prompt, true)])).filter(Boolean).join("\n");
  }

  /** The ids of the turn in progress. Another chat may have begun by the time that it is answered. */
  get turn() {
    return { session_id: this.key, prompt_id: this.#turn };
  }

  /**
   * @param {Recorder["turn"]} turn
   * @param {string} text
   */
  replied(turn, text) {
    return this.#send("Stop", { ...turn, last_assistant_message: text });
  }

  /** @param {string} reason */
  end(reason) {
    this.#pause();
    return this.#send("SessionEnd", { reason });
  }

  /**
   * @param {string} prompt
   * @param {boolean} injects
   */
  #prompt(prompt, injects) {
    this.#turn = randomUUID();
    this.#promptedAt = Date.now();
    this.#reported.clear();
    return this.#send("UserPromptSubmit", { prompt, injects });
  }

  /**
   * @param {string} reason
   * @param {string} key
   */
  #changeSession(reason, key = randomUUID()) {
    this.end(reason);
    this.key = key;
    this.#turn = undefined;
    this.#hasChat = false;
  }

  #working() {
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.#pause(), this.#idleMs());
  }

  /** Has the work since the last pause summarised. */
  #pause() {
    if (!this.#idle) return;
    clearTimeout(this.#idle);
    this.#idle = undefined;
    this.#reported.clear();
    this.#send("Stop", {});
  }

  /**
   * @param {string} hook
   * @param {Record<string, unknown>} fields
   */
  #send(hook, fields) {
    const payload = { hook_event_name: hook, cwd: this.folder, ...this.turn, ...fields };
    return (this.#queue = this.#queue.then(() => this.#deliver(payload)));
  }
}
