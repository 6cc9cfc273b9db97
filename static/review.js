// Shows the next case at once, and saves decisions behind it, one at a time and in order.
(() => {
  "use strict";
  const [list, end, undo, saving, failure, left] =
    ["cases", "end", "undo", "saving", "failure", "left"].map((id) => document.getElementById(id));
  const csrf = document.querySelector('meta[name="csrf-token"]').content;
  const steps = [];
  let position = 0, unsaved = 0, queue = Promise.resolve(), more = list.dataset.more, loading = false;

  async function call(method, path, body) {
    const response = await fetch(list.dataset.api + path, {
      method,
      headers: { "Content-Type": "application/json", "X-CSRFToken": csrf },
      body: JSON.stringify(body),
    }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (!response?.ok) throw new Error(answer?.error?.message ?? "The server does not answer.");
    return answer;
  }

  function save(work, onFailure) {
    unsaved += 1;
    saving.textContent = "Saving…";
    queue = queue.then(work).catch((error) => {
      failure.hidden = false;
      failure.textContent = `Not saved. ${error.message}`;
      onFailure();
      show();
    }).finally(() => {
      unsaved -= 1;
      if (!unsaved) saving.textContent = failure.hidden ? "Saved" : "";
    });
  }

  function count(change) {
    if (left) left.textContent = Math.max(Number(left.textContent.replaceAll(",", "")) + change, 0).toLocaleString("en");
  }

  function show() {
    const focused = list.contains(document.activeElement);
    while (list.children[position]?.dataset.done) position += 1;
    [...list.children].forEach((card, index) => { card.hidden = index !== position; });
    if (focused) list.children[position]?.querySelector(".reading").focus({ preventScroll: true });
    end.hidden = position < list.children.length || Boolean(more && list.children.length);
    undo.hidden = !steps.length;
    if (list.children.length && list.children.length - position < 8) loadMore();
  }

  async function loadMore() {
    if (!more || loading) return;
    loading = true;
    const response = await fetch(`${more}&after=${list.lastElementChild.dataset.item}`).catch(() => null);
    const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
    const seen = new Set([...list.children].map((card) => card.dataset.item));
    const cards = [...page.querySelectorAll(".case")].filter((card) => !seen.has(card.dataset.item));
    if (!cards.length) more = null;
    list.append(...cards);
    loading = false;
    show();
  }

  function reopen(card) {
    if (card.dataset.done) count(1);
    delete card.dataset.done;
    position = Math.min(position, [...list.children].indexOf(card));
  }

  function close(card) {
    if (!card.dataset.done) count(-1);
    card.dataset.done = "1";
  }

  list.addEventListener("submit", (event) => {
    event.preventDefault();
    const card = event.target, { name, value } = event.submitter, item = `items/${card.dataset.item}`;
    const step = { card };
    failure.hidden = true;
    steps.push(step);
    close(card);
    show();
    save(async () => {
      if (name === "dismiss") {
        await call("PUT", `${item}/flags`, { dismissed: true });
        step.takeBack = () => call("PUT", `${item}/flags`, { dismissed: false });
      } else {
        const { id } = await call("POST", `${item}/decisions`, { label: value });
        step.takeBack = () => call("DELETE", `decisions/${id}`);
      }
    }, () => reopen(card));
  });

  list.addEventListener("click", (event) => {
    // The second half of a double click would land on the next case.
    if (event.detail > 1) return event.preventDefault();
    if (!event.target.closest("[data-later]")) return;
    event.preventDefault();
    steps.push({ card: list.children[position] });
    position += 1;
    show();
  });

  undo.addEventListener("click", () => {
    const step = steps.pop();
    failure.hidden = true;
    reopen(step.card);
    show();
    save(() => step.takeBack?.(), () => { steps.push(step); close(step.card); });
  });

  addEventListener("beforeunload", (event) => { if (unsaved) event.preventDefault(); });
  show();
})();
