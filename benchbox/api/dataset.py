"""The base class of datasets."""

from abc import abstractmethod
from typing import ClassVar

from benchbox.api.component import Component
from benchbox.api.data import Data, Source


class Dataset(Component):
    """A source of examples."""

    public: ClassVar[bool] = False
    """Whether its examples' ids may be published. If not, a leaderboard gets numbers in their place."""

    @abstractmethod
    def load(self, source: Source) -> Data:
        """Read the examples, downloading them into `source.downloads` if need be."""
