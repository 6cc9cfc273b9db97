// Shows the next case at once, and saves decisions behind it, one at a time and in order.
(() => {
  "use strict";
  const [list, end, undo, saving, failure, left] =
    ["cases", "end", "undo", "saving", "failure", "left"].map((id) => document.getElementById(id));
  const csrf = document.querySelector('meta[name="csrf-token"]').content;
  const DOUBLE_TAP_MS = 500, steps = [];
  let lastTap = -Infinity;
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

  async function fetchPage(url) {
    const response = await fetch(url).catch(() => null);
    return new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
  }

  // After an undo the card shows what the server holds, which may be an earlier decision.
  async function refresh(card) {
    const verdict = (await fetchPage(`?item=${card.dataset.item}`)).querySelector(".verdict");
    if (verdict) card.querySelector(".verdict").replaceWith(verdict);
  }

  async function loadMore() {
    if (!more || loading) return;
    loading = true;
    const page = await fetchPage(`${more}&after=${list.lastElementChild.dataset.item}`);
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
        const { changed } = await call("PUT", `${item}/flags`, { dismissed: true });
        step.takeBack = () => call("PUT", `${item}/flags`, { dismissed: false, only: changed });
      } else {
        const decision = await call("POST", `${item}/decisions`, { label: value });
        // Confirming an earlier decision stores nothing, so there is nothing to take back.
        if (decision.new) step.takeBack = () => call("DELETE", `decisions/${decision.id}`);
      }
    }, () => reopen(card));
  });

  // The second half of a double tap would decide the next case, or undo another. A key's click has no detail.
  addEventListener("click", (event) => {
    if (!event.detail || !event.target.closest("#cases [data-key], #undo")) return;
    if (event.timeStamp - lastTap >= DOUBLE_TAP_MS) {
      lastTap = event.timeStamp;
    } else {
      event.preventDefault();
      event.stopPropagation();
    }
  }, { capture: true });

  list.addEventListener("click", (event) => {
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
    save(async () => {
      await step.takeBack?.();
      await refresh(step.card);
    }, () => { steps.push(step); close(step.card); });
  });

  addEventListener("beforeunload", (event) => { if (unsaved) event.preventDefault(); });
  show();
})();
