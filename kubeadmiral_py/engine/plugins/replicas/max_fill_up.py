"""MaxFillUp: fill clusters one after another, and empty them from the end."""

import numpy as np

from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.engine.model.fleet import Indices, Layout
from kubeadmiral_py.engine.plugins.replicas.sharing import Division, Offer, Sharing, Window


class MaxFillUpArgs(Model):
    order_label: str = ""
    compact: bool = False


class MaxFillUp(Sharing):
    def __init__(self, args: MaxFillUpArgs) -> None:
        self._label, self.compact = args.order_label, args.compact

    def in_order(self, layout: Layout) -> Indices:
        """The whole fleet. A label that is no integer counts as none."""

        def build() -> Indices:
            numbers = [parse_integer(traits.labels.get(self._label)) for traits in layout.traits]
            return np.array(
                sorted(range(len(numbers)), key=lambda at: (numbers[at] is None, numbers[at] or 0)), np.intp
            )

        return layout.memo(("fill order", self._label), build)

    def order(self, offer: Offer, clusters: Indices) -> Indices:
        everyone, offered = self.in_order(offer.cycle.layout), offer.cycle.layout.none.copy()
        offered[clusters] = True
        return everyone[offered[everyone]]

    def share(self, offer: Offer, window: Window, division: Division) -> list[int]:
        counts, left = list(window.least), window.total - sum(window.least)
        for place in sorted(range(len(counts)), key=lambda place: offer.stable and not window.start[place]):
            added = min(left, window.most[place] - counts[place])
            counts[place] += added
            if not (left := left - added):
                break
        return counts
