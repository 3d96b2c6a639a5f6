"""Describe the sources of a made-up tree, which has no dnnl_config.h."""

from onednn_config.plan.unity.config_views import Views
from onednn_config.plan.unity.sources import Describer
from onednn_config.upstream import catalog, releases


def describer_of(index, *arguments, **options):
    views = Views(index, "", releases.named(catalog.DEFAULT_RELEASE))
    return Describer(index, views, *arguments, **options)
