// Replies under way, at most one to a chat. One goes on while another chat is shown.
import { chatEvents } from "./api.js";
import { saveChat } from "./chats.js";
import { chatRequest } from "./settings.js";
import { apiKey, askForKey } from "./sign_in.js";

const runs = new Map(); // by the chat's id: { chat, controller, loadsModel }

export const runOf = (chat) => runs.get(chat.id);

// What has come so far is kept.
export function stopReply(chat) {
  const run = runOf(chat);
  if (!run) return;
  run.controller.abort();
  runs.delete(chat.id);
  saveChat(run.chat);
}

export function stopAllReplies() {
  for (const { chat } of runs.values()) stopReply(chat);
}

function explain(error) {
  return error.status === 401 ? "The server wants its API key. Sign in, then retry." : error.message;
}

// Adds a reply to the chat, and calls `onProgress` as it grows. A failure becomes part of the reply.
export async function addReply(chat, model, onProgress) {
  const request = chatRequest(model.id, chat.messages);
  const reply = { role: "assistant", content: "", reasoning: "", model: model.id };
  const controller = new AbortController();
  chat.messages.push(reply);
  runs.set(chat.id, { chat, controller, loadsModel: model.loaded === false });
  saveChat(chat);
  try {
    for await (const { name, data } of chatEvents(request, apiKey(), controller.signal)) {
      if (controller.signal.aborted) return;
      if (name === "text") reply.content += data.text;
      else if (name === "reasoning") reply.reasoning += data.text;
      else if (name === "finish") reply.finish = data;
      onProgress();
    }
  } catch (error) {
    if (controller.signal.aborted) return;
    reply.error = explain(error);
    if (error.status === 401) askForKey();
  }
  runs.delete(chat.id);
  saveChat(chat);
}
