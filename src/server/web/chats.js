// The kept chats. Each is a record of its own, so that two tabs do not undo each other's work.
//
//   chat:    { id, updated, messages }
//   message: { role: "user", content }
//          | { role: "assistant", content, reasoning, model, finish?, error? }
//
// A reply with neither finish nor error was stopped, or is still under way.
import { namesFrom, StoredRecord } from "./storage.js";

const PREFIX = "scoria.chat.";
const FIGURES = ["prompt_tokens", "cached_tokens", "generated_tokens", "generation_seconds"];

const areTexts = (...values) => values.every((value) => typeof value === "string");

function isMessage({ role, content, reasoning, model, finish, error = "" }) {
  if (role === "user") return areTexts(content);
  const hasFigures = !finish || FIGURES.every((name) => Number.isFinite(finish[name]));
  return role === "assistant" && areTexts(content, reasoning, model, error) && hasFigures;
}

const isChat = ({ updated, messages }) => Number.isFinite(updated) && messages.length > 0 && messages.every(isMessage);
const recordOf = (id) => new StoredRecord(PREFIX + id, isChat);
const chats = new Map();

function load(name) {
  const id = name.slice(PREFIX.length);
  const fields = recordOf(id).read();
  if (fields) chats.set(id, { ...fields, id });
  else chats.delete(id);
  return id;
}

// `onChange` gets the id of a chat that another tab has changed or deleted.
export function loadChats(onChange) {
  for (const name of namesFrom(PREFIX)) load(name);
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(PREFIX)) onChange(load(key));
  });
}

export const findChat = (id) => chats.get(id);
export const newestChats = () => [...chats.values()].sort((a, b) => b.updated - a.updated);

// It is not kept until it is saved.
export const newChat = () => ({ id: crypto.getRandomValues(new BigUint64Array(1))[0].toString(36), messages: [] });

export function saveChat(chat) {
  chat.updated = Date.now();
  chats.set(chat.id, chat);
  recordOf(chat.id).write({ updated: chat.updated, messages: chat.messages });
}

export function deleteChat(chat) {
  chats.delete(chat.id);
  recordOf(chat.id).remove();
}
