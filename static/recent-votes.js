// "Your votes" lists what the server has, so it first sends what still waits in this browser.
(() => {
  "use strict";
  const notice = document.getElementById("unsent");
  const outbox = new Outbox(notice.dataset, () => {
    count();
    // The next person at this browser must not read these answers.
    document.getElementById("votes").hidden = Boolean(outbox.ownerAbsence());
  });

  function count() {
    const waiting = outbox.votes().length;
    notice.hidden = !waiting;
    notice.textContent = notice.dataset.kept.replace("{count}", waiting);
    return waiting;
  }

  async function send() {
    if (!count()) return;
    try {
      const { saved, more } = await outbox.deliver({ hold: 0 });
      if (saved.length) document.getElementById("votes").replaceWith((await outbox.fetchPage()).getElementById("votes") ?? "");
      if (more) return await send();
    } catch {
      // The votes stay in the outbox, and the notice says so.
    }
    if (count()) setTimeout(send, 5000);
  }

  send();
})();
