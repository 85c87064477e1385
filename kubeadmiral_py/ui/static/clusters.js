// What the page says of a cluster, and how the clusters are grouped.

import { byName, counted, percent } from "./format.js";

export const UNGROUPED = "-"; // no label can have this name

// Each state with its sign, the worst first. The sign says what the colour does.
export const SIGNS = { unready: "✕", problems: "!", draining: "↓", cordoned: "‖" };

export const statesOf = (cluster) =>
  [!cluster.ready && "unready", cluster.problems && "problems", cluster.closed].filter(Boolean);

export const stateText = (cluster, state) => (state === "problems" ? counted(cluster.problems, "problem") : state);

export const workloadsText = ({ workloads }) => workloads !== null && counted(workloads, "workload");

// The share in use of one resource, or with none named, of the fullest. Null if it is not reported.
export function shareOf(cluster, resource) {
  const shares = cluster.use.filter(([name]) => !resource || name === resource).map(([, share]) => share);
  return shares.length ? Math.max(...shares) : null;
}

export function summaryOf(cluster) {
  const states = statesOf(cluster).map((state) => stateText(cluster, state));
  const use = cluster.use.map(([name, share]) => `${name} ${percent(share)}`);
  const facts = [cluster.ready && "ready", ...states, ...use, workloadsText(cluster)];
  return `${cluster.name}: ${facts.filter(Boolean).join(", ")}`;
}

export function matching(clusters, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return clusters;
  return clusters.filter((cluster) => {
    const text = [cluster.name, ...cluster.labels.map((pair) => pair.join("=")), ...statesOf(cluster)].join(" ");
    return words.every((word) => text.toLowerCase().includes(word));
  });
}

export const labelsOf = (clusters) => [...new Set(clusters.flatMap(({ labels }) => labels.map(([name]) => name)))].sort();
export const usualLabel = (labels) => labels.find((name) => /(^|\/)region$/.test(name)) ?? UNGROUPED;

// Pairs of a label's value and its clusters. Those without the label come last, under null.
export function grouped(clusters, label) {
  const groups = Map.groupBy(clusters, ({ labels }) => labels.find(([name]) => name === label)?.[1] ?? null);
  return [...groups].sort(([a], [b]) => (a === null) - (b === null) || byName(a, b));
}
