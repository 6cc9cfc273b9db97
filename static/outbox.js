// Votes that the server has not confirmed yet.
//
// Each is its own entry in localStorage, so two tabs never overwrite each other's. Entries are filed under
// their owner, so on a shared computer nobody sends another person's. Sending one twice is harmless.
class Outbox {
  constructor(owner, onVoteElsewhere) {
    this.prefix = `tagvote:${owner}:`;
    // Holds what storage refused, as it does when it is full or switched off.
    this.unstored = new Map();
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.prefix)) onVoteElsewhere(JSON.parse(newValue));
    });
  }

  put(vote) {
    const entry = { vote, at: Date.now() };
    try {
      localStorage.setItem(this.prefix + vote.claim, JSON.stringify(entry));
      this.unstored.delete(vote.claim);
    } catch {
      this.unstored.set(vote.claim, entry);
    }
  }

  stored() {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
      return keys.map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean);
    } catch {
      return [];
    }
  }

  votes() {
    return [...this.stored(), ...this.unstored.values()].sort((a, b) => a.at - b.at).map(({ vote }) => vote);
  }

  // A correction made while its first version was on the way stays behind, to be sent next.
  remove(sent) {
    const covered = (entry) => entry?.vote.claim === sent.claim && entry.vote.revision <= sent.revision;
    if (covered(this.unstored.get(sent.claim))) this.unstored.delete(sent.claim);
    if (this.stored().some(covered)) localStorage.removeItem(this.prefix + sent.claim);
  }
}
