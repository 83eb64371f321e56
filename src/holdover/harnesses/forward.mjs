// Hands a payload to Holdover's hook client, which scrubs it and spools it if need be. Every plugin goes through here.
import { spawn } from "node:child_process";

// The client itself gives up after 5 s.
const PATIENCE_MS = 8000;

/**
 * Never rejects, so that Holdover is never in the way.
 *
 * @param {readonly string[]} command The hook client and its arguments.
 * @param {Record<string, unknown>} payload In the shape of Claude Code's hooks.
 * @param {(problem: string) => void} log
 * @returns {Promise<string>} The text for the agent, or "".
 */
export function forward(command, payload, log) {
  return new Promise((resolve, reject) => {
    const [program = "", ...words] = command;
    const input = JSON.stringify(payload);
    const child = spawn(program, words, { stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(() => child.kill(), PATIENCE_MS);
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.on("error", reject).on("close", (status) => {
      clearTimeout(timer);
      return status === 0 ? resolve(printed) : reject(new Error(`its hook ended with ${status ?? "a signal"}`));
    });
    // A client that is switched off exits without reading.
    child.stdin.on("error", () => {}).end(input);
  })
    .then((printed) => {
      const answer = JSON.parse(printed || "{}");
      if (answer.systemMessage) log(answer.systemMessage);
      return answer.hookSpecificOutput?.additionalContext ?? "";
    })
    .catch((error) => {
      log(`Holdover could not record: ${error.message}`);
      return "";
    });
}
