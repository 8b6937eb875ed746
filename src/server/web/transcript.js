// The messages of the chat that is shown.
import { byId } from "./dom.js";
import { QuestionView, ReplyView } from "./message_views.js";
import { runOf } from "./replies.js";

const NEAR_END_PX = 40;
const scroller = byId("scroller");

export class Transcript {
  #chat;
  #views = [];
  #frame = 0;

  // `onResend` gets the messages that are to be kept and answered.
  constructor(onResend) {
    this.onResend = onResend;
  }

  show(chat) {
    this.#chat = chat;
    this.#views = chat.messages.map((message, index) => {
      const resend = (...added) => this.onResend([...chat.messages.slice(0, index), ...added]);
      if (message.role === "user") return new QuestionView(message, (content) => resend({ role: "user", content }));
      const view = new ReplyView(message, () => resend());
      view.update(index === chat.messages.length - 1 && runOf(chat));
      return view;
    });
    byId("transcript").replaceChildren(...this.#views.map((view) => view.node));
    scroller.scrollTop = scroller.scrollHeight;
  }

  // Draws the latest reply again, at most once a frame. It follows the text only for a reader who is at its end.
  update() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
      const latest = this.#views.at(-1);
      if (latest instanceof ReplyView) latest.update(runOf(this.#chat));
      if (follows) scroller.scrollTop = scroller.scrollHeight;
    });
  }

  editLatestQuestion() {
    this.#views.findLast((view) => view instanceof QuestionView)?.edit();
  }
}
