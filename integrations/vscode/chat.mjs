// `@holdover`: the model that the user has chosen in the chat, with what Holdover hands over.
import * as vscode from "vscode";

/**
 * What the editor keeps with each answer, also over a restart. What is handed over comes only once.
 * @typedef {{session?: string, handed?: string}} Kept
 */

/**
 * @param {import("./recorder.mjs").Recorder} recorder
 * @param {Parameters<vscode.ChatRequestHandler>} asked
 * @returns {Promise<vscode.ChatResult>}
 */
export async function converse(recorder, ...[request, { history }, stream, cancellation]) {
  const { messages, session } = retold(history);
  const attached = await attachments(request.references);
  const handing = recorder.asked(request.prompt, session);
  const { turn } = recorder;
  const metadata = { session: turn.session_id, handed: await handing };
  let reply = "";
  try {
    messages.push(fromUser(metadata.handed, ...attached, request.prompt));
    for await (const text of (await request.model.sendRequest(messages, {}, cancellation)).text) {
      reply += text;
      stream.markdown(text);
    }
    return { metadata };
  } catch (error) {
    return { metadata, errorDetails: { message: `The model did not answer: ${/** @type {Error} */ (error).message}` } };
  } finally {
    recorder.replied(turn, reply);
  }
}

/** @param {vscode.ChatContext["history"]} history */
function retold(history) {
  const messages = [];
  let prompt = "";
  let session;
  for (const turn of history) {
    if ("prompt" in turn) {
      prompt = turn.prompt;
      continue;
    }
    const kept = /** @type {Kept} */ (turn.result.metadata ?? {});
    if (!kept.session) continue; // A slash command, which no model had a part in.
    session = kept.session;
    const texts = turn.response.filter((part) => part instanceof vscode.ChatResponseMarkdownPart);
    const reply = texts.map((part) => part.value.value).join("");
    messages.push(fromUser(kept.handed, prompt), ...(reply ? [vscode.LanguageModelChatMessage.Assistant(reply)] : []));
  }
  return { messages, session };
}

/**
 * The files and selections that the user has attached. They go to the model and are not recorded.
 * @param {readonly vscode.ChatPromptReference[]} references
 */
function attachments(references) {
  const texts = references.map(async ({ value }) => {
    const { uri, range } = value instanceof vscode.Location ? value : { uri: value, range: undefined };
    if (!(uri instanceof vscode.Uri)) return typeof value === "string" ? value : "";
    return vscode.workspace.openTextDocument(uri).then(
      (document) => `${uri.path}:\n${document.getText(range)}`,
      (error) => `${uri.path} was attached and cannot be read as text: ${error.message}`,
    );
  });
  return Promise.all(texts);
}

/** @param {(string | undefined)[]} texts */
function fromUser(...texts) {
  return vscode.LanguageModelChatMessage.User(texts.filter(Boolean).join("\n\n"));
}
