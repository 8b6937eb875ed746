// How a message looks.
import { copyButton } from "./copy.js";
import { element, sendsMessage, smallButton } from "./dom.js";
import { MarkdownView } from "./markdown.js";
import { receiptView } from "./receipt.js";

const buttonRow = (buttons) => element("div", { className: "actions" }, buttons);

export class QuestionView {
  node = element("article", { className: "message user", ariaLabel: "You" });

  constructor(message, onEdit) {
    this.message = message;
    this.onEdit = onEdit;
    this.#show();
  }

  #show() {
    const { content } = this.message;
    const actions = [copyButton(content), smallButton("Edit", () => this.edit(), { className: "edit" })];
    this.node.replaceChildren(element("p", { dir: "auto" }, [content]), element("footer", {}, [buttonRow(actions)]));
  }

  edit() {
    const field = element("textarea", { value: this.message.content, ariaLabel: "Edited message", dir: "auto" });
    const send = () => field.value.trim() && this.onEdit(field.value);
    const cancel = () => {
      this.#show();
      this.node.querySelector(".edit").focus();
    };
    field.onkeydown = (event) => {
      if (event.key === "Escape") cancel();
      if (!sendsMessage(event)) return;
      event.preventDefault();
      send();
    };
    const warning = element("span", { className: "facts" }, ["This replaces all that follows."]);
    const actions = buttonRow([smallButton("Cancel", cancel), smallButton("Resend", send)]);
    this.node.replaceChildren(field, element("footer", {}, [warning, actions]));
    field.focus();
  }
}

function facts({ model, finish }) {
  if (!finish) return [model];
  const { prompt_tokens: prompt, cached_tokens: cached, generated_tokens: generated } = finish;
  // The first token comes with the prompt, before this clock starts.
  const speed = (generated - 1) / finish.generation_seconds;
  return [
    model,
    `${prompt} tokens in (${cached} cached), ${generated} out`,
    speed > 0 && Number.isFinite(speed) && `${speed.toFixed(1)} tokens/s`,
    `seed ${finish.seed}`,
  ].filter(Boolean);
}

function remark({ content, reasoning, model, finish, error }, run) {
  if (run && (content || reasoning)) return "";
  if (run) return run.loadsModel ? `Loading ${model}. This may take a while…` : "Waiting…";
  if (!finish) return error ? "" : "Stopped.";
  if (finish.reason === "length") return "Cut short by the token limit, or by the end of the context.";
  return content ? "" : "The model gave no answer.";
}

export class ReplyView {
  #summary = element("summary");
  #reasoning = new MarkdownView();
  #fold = element("details", { className: "reasoning" }, [this.#summary, this.#reasoning.node]);
  #answer = new MarkdownView();
  #remark = element("p", { className: "quiet" });
  node = element("article", { className: "message assistant", ariaLabel: "Reply" }, [
    this.#fold,
    this.#answer.node,
    this.#remark,
  ]);

  constructor(message, onRetry) {
    this.message = message;
    this.onRetry = onRetry;
  }

  // `run` is given as long as the reply is under way.
  update(run) {
    const { content, reasoning } = this.message;
    const isThinking = Boolean(run) && !content;
    this.#fold.hidden = !reasoning.trim();
    this.#summary.textContent = isThinking ? "Thinking…" : "Reasoning";
    this.#summary.classList.toggle("working", isThinking);
    this.#reasoning.show(reasoning);
    this.#answer.show(content);
    this.#remark.textContent = remark(this.message, run);
    this.#remark.hidden = !this.#remark.textContent;
    this.#remark.classList.toggle("working", Boolean(run));
    if (!run && this.node.lastChild === this.#remark) this.#addEnding();
  }

  #addEnding() {
    const { content, error } = this.message;
    const actions = [content && copyButton(content), smallButton("Retry", this.onRetry, { className: "retry" })];
    const list = facts(this.message).map((fact) => element("span", {}, [fact]));
    this.node.append(
      element("p", { className: "error" }, [error]),
      element("footer", {}, [buttonRow(actions), element("p", { className: "facts" }, list)]),
      receiptView(this.message.finish) ?? "",
    );
  }
}
