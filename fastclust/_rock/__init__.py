"""ROCK: clustering by common neighbours (Guha, Rastogi and Shim, 1999)."""

from fastclust._rock.api import rock
from fastclust._rock.measures import links, rock_criterion
from fastclust._rock.result import RockResult

__all__ = ["RockResult", "links", "rock", "rock_criterion"]
