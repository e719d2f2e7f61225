"""The records that a file may hold.

The names on the left are part of the format and never change. A file only ever picks a row of
this table: nothing is imported by a name that it holds.
"""

from __future__ import annotations

import importlib

from fastclust._base.record import Record

KINDS = {
    # What users save.
    "birch": "_birch.result.BirchResult",
    "communities": "_communities.result.CommunitiesResult",
    "cure": "_cure.result.CureResult",
    "cut": "_hierarchy.result.CutResult",
    "dbscan": "_density.dbscan.DBSCANResult",
    "divisive": "_centers.divisive.DivisiveResult",
    "hdbscan": "_density.hdbscan_result.HDBSCANResult",
    "kmeans": "_centers.kmeans.KMeansResult",
    "kmedians": "_centers.kmedians.KMediansResult",
    "kmedoids": "_centers.kmedoids.KMedoidsResult",
    "leader": "_neighbors.leader.LeaderResult",
    "neighbors": "_base.graph.Neighbors",
    "mixture": "_mixture.result.MixtureResult",
    "mixture_scan": "_mixture.scan.MixtureScan",
    "rock": "_rock.RockResult",
    "evaluation": "_judging.report.Evaluation",
    "comparison": "_judging.report.Comparison",
    "k_scan": "_judging.k_scan.KScan",
    # Their parts.
    "basket_items": "_inputs.sets.baskets.BasketItems",
    "centers": "_centers.steps.Centers",
    "community_ties": "_communities.ties.Ties",
    "community_tree": "_communities.tree.PlaceTree",
    "condensed_tree": "_density.condensed.CondensedTree",
    "contingency_table": "metrics._external.ContingencyTable",
    "description": "_describe.items.Description",
    "encoding": "_inputs.sets.encoding.Encoding",
    "forest": "_rock.cut.Forest",
    "item_model": "_rock.item_model.ItemModel",
    "item_rows": "_inputs.item_rows.ItemRows",
    "kept_rows": "_spaces.space.KeptRows",
    "layout": "_inputs.table.source.Layout",
    "matrix_items": "_inputs.sets.matrices.MatrixItems",
    "mixture_category": "_mixture.features.Category",
    "mixture_components": "_mixture.components.Components",
    "mixture_features": "_mixture.features.Features",
    "mixture_model": "_mixture.model.MixtureModel",
    "mixture_subspace": "_mixture.subspace.Subspace",
    "nearness": "_rock.nearness.Nearness",
    "schema": "_inputs.table.typed.Schema",
    "series_items": "_inputs.sets.series.SeriesItems",
    "sparse_points": "_inputs.points.sparse.SparsePoints",
    "table_description": "_describe.table.TableDescription",
    "table_items": "_inputs.sets.tables.TableItems",
    "taxonomy": "_inputs.sets.taxonomy.Taxonomy",
    "theta_scan": "_rock.scan.ThetaScan",
    "tree_snapshot": "_birch.snapshot.TreeSnapshot",
    "used_columns": "_centers.columns.UsedColumns",
    "voters": "_rock.voters.Voters",
    "weighting": "_inputs.sets.weights.Weighting",
}


def record_class(name: str) -> type[Record]:
    if name not in KINDS:
        raise ValueError(f"it holds a {name!r:.40}, which this version of fastclust doesn't know")
    module, _, class_name = KINDS[name].rpartition(".")
    cls: type[Record] = getattr(importlib.import_module(f"fastclust.{module}"), class_name)
    return cls


def record_name(cls: type[Record]) -> str:
    for name, home in KINDS.items():
        if home.endswith(f".{cls.__name__}") and record_class(name) is cls:
            return name
    raise TypeError(f"can't save a {cls.__name__}: it is not a kind that the format lists")
