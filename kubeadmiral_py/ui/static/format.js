// Numbers and times, in words.

export const number = (value) => (value === null ? "–" : value.toLocaleString("en"));
export const percent = (share) => `${number(Math.round(share * 100))}%`;
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString();
export const byName = new Intl.Collator("en", { numeric: true }).compare;
