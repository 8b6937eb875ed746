// The list of chats.
import { newestChats } from "./chats.js";
import { byId, element, smallButton } from "./dom.js";

const TITLE_LENGTH = 80;

export const titleOf = (chat) => chat.messages[0].content.trim().slice(0, TITLE_LENGTH).split("\n")[0];

export function showChatList(current, onOpen, onDelete) {
  const rows = newestChats().map((chat) => {
    const title = titleOf(chat);
    const ariaCurrent = String(chat.id === current.id);
    return element("li", {}, [
      element("button", { className: "title", ariaCurrent, onclick: () => onOpen(chat) }, [title]),
      smallButton("✕", () => onDelete(chat), { ariaLabel: `Delete ${title}` }),
    ]);
  });
  byId("chat-list").replaceChildren(...rows);
}

export function closeDrawer() {
  byId("sidebar").togglePopover(false);
}
