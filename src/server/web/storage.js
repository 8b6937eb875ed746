// Records in localStorage, each a JSON object with a version. One that cannot be read is never written over: a later
// version of the page may have made it, or its owner may want to mend it.
import { showNotice } from "./notices.js";

const VERSION = 1;
const unreadable = new Set();

// Storage may be full, or turned off. The page then goes on from memory.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch (error) {
    const isFull = error.name === "QuotaExceededError";
    const cause = isFull ? "storage is full. Delete some chats" : "storage is turned off. Allow it for this site";
    showNotice("storage", `Changes are not being saved: the browser’s ${cause}.`);
    return null;
  }
}

function noteUnreadable(name) {
  unreadable.add(name);
  const discard = () => {
    for (const each of unreadable) withStorage((storage) => storage.removeItem(each));
    unreadable.clear();
  };
  const text =
    `Some saved data is damaged, or from a later version of scoria: ${[...unreadable].join(", ")}. ` +
    "It is left as it is, and nothing is saved in its place.";
  showNotice("unreadable", text, { "Discard it": discard });
}

export const namesFrom = (prefix) =>
  withStorage((storage) => Object.keys(storage).filter((name) => name.startsWith(prefix))) ?? [];

export class StoredRecord {
  // `isSound` says whether a record of this version has the shape that its reader needs.
  constructor(name, isSound) {
    this.name = name;
    this.isSound = isSound;
  }

  // Null if there is none, and undefined if it cannot be read.
  read() {
    const text = withStorage((storage) => storage.getItem(this.name));
    if (text === null) return null;
    try {
      const { version, ...fields } = JSON.parse(text);
      if (version === VERSION && this.isSound(fields)) return fields;
    } catch {
      // Reported below, like a record of the wrong shape.
    }
    noteUnreadable(this.name);
    return undefined;
  }

  write(fields) {
    const text = JSON.stringify({ version: VERSION, ...fields });
    if (this.read() !== undefined) withStorage((storage) => storage.setItem(this.name, text));
  }

  remove() {
    if (this.read()) withStorage((storage) => storage.removeItem(this.name));
  }
}
