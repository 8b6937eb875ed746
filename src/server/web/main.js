// Joins the parts of the page: which chat is shown, and what buttons and keys do to it.
import { deleteChat, findChat, loadChats, newChat, saveChat } from "./chats.js";
import { setUpClients } from "./clients.js";
import { byId, sendsMessage } from "./dom.js";
import { chosenModel, refreshModels, setUpModels } from "./models.js";
import { showNotice } from "./notices.js";
import { addReply, runOf, stopAllReplies, stopReply } from "./replies.js";
import { setUpSettings } from "./settings.js";
import { closeDrawer, showChatList, titleOf } from "./sidebar.js";
import { setUpSignIn } from "./sign_in.js";
import { Transcript } from "./transcript.js";

const prompt = byId("prompt");
const transcript = new Transcript(answer);
let current;

// On a touch screen, the keyboard would cover the reply.
function focusPrompt() {
  if (!matchMedia("(pointer: coarse)").matches) prompt.focus();
}

function showState() {
  const isBusy = Boolean(runOf(current));
  byId("send").hidden = isBusy;
  byId("stop").hidden = !isBusy;
  byId("transcript").classList.toggle("busy", isBusy);
  byId("transcript").ariaBusy = String(isBusy);
  transcript.update();
  showChatList(current, open, remove);
}

function show(chat) {
  current = chat;
  history.replaceState({ chat: chat.id }, ""); // for a reload; the fragment is the key's
  transcript.show(chat);
  showState();
}

function open(chat) {
  show(chat);
  closeDrawer();
  focusPrompt();
}

function remove(chat) {
  stopReply(chat);
  deleteChat(chat);
  if (chat.id === current.id) show(newChat());
  else showState();
  const undo = () => {
    saveChat(chat);
    open(chat);
  };
  showNotice("deleted", `Deleted “${titleOf(chat)}”.`, { Undo: undo });
}

// Makes `messages` the current chat's, and has them answered. False if that cannot be done now.
function answer(messages) {
  const chat = current;
  if (runOf(chat)) return false;
  if (!chosenModel()) {
    refreshModels();
    return false;
  }
  chat.messages = messages;
  byId("announcement").textContent = "";
  addReply(chat, chosenModel(), () => transcript.update()).then(() => {
    const { content, error } = chat.messages.at(-1);
    byId("announcement").textContent = error ?? content;
    showState();
    if (!error) refreshModels(); // to learn which are loaded now
  });
  show(chat);
  focusPrompt();
  return true;
}

function stop() {
  stopReply(current);
  showState();
  focusPrompt();
}

function setUpControls() {
  byId("new-chat").onclick = () => open(newChat());
  byId("stop").onclick = stop;
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    const content = prompt.value;
    if (content.trim() && answer([...current.messages, { role: "user", content }])) prompt.value = "";
  };
  prompt.onkeydown = (event) => {
    if (sendsMessage(event)) byId("composer").requestSubmit();
    else if (event.key === "ArrowUp" && !prompt.value && !runOf(current)) transcript.editLatestQuestion();
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open], :popover-open")) return;
    if (event.key === "Escape" && runOf(current)) stop();
    if (event.code === "KeyO" && event.shiftKey && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      open(newChat());
    }
  });
}

function followOtherTab(id) {
  if (id === current.id && !runOf(current)) show(findChat(id) ?? newChat());
  else showState();
}

setUpSettings();
setUpModels();
setUpClients();
setUpControls();
loadChats(followOtherTab);
show(findChat(history.state?.chat) ?? newChat());
addEventListener("pagehide", stopAllReplies);
addEventListener("pageshow", showState); // the Back button may bring the page back as it was left
setUpSignIn(refreshModels);
