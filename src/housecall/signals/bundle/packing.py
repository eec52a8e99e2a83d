"""A bundle in memory as one .zip."""

import io
import json
import zipfile

from housecall.core.bundle import Bundle
from housecall.signals.alerts import webhook_body
from housecall.signals.bundle.documents import CLUSTER_VERSION, VERSION
from housecall.signals.bundle.formats import PACKED_MARK
from housecall.signals.bundle.layout import PACKED_TABLES


def pack_bundle(bundle: Bundle) -> bytes:
    """Equal bundles give equal bytes. Nothing is redacted here: a bundle is redacted when it is read."""
    documents: dict[str, object] = {
        "bundle.json": {
            "version": VERSION,
            "captured_at": bundle.now and bundle.now.isoformat(),
            "sources": [source.model_dump(mode="json") for source in bundle.sources],
            "alert": bundle.alert and bundle.alert.model_dump(mode="json"),
            "focus": bundle.focus.model_dump(mode="json"),
        }
    }
    if bundle.alert:
        documents["alert.json"] = webhook_body(bundle.alert)
    if bundle.release:
        documents["release.json"] = bundle.release.model_dump(mode="json")
    if (cluster := bundle.signals.cluster) is not None:
        documents["cluster.json"] = {"version": CLUSTER_VERSION, "cluster": cluster.model_dump(mode="json")}

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, document in documents.items():
            archive.writestr(zipfile.ZipInfo(name), json.dumps(document), zipfile.ZIP_DEFLATED, compresslevel=1)
        for name in PACKED_TABLES:
            if (table := getattr(bundle.signals, name)).height:
                content = io.BytesIO()
                table.write_parquet(
                    content,
                    compression="zstd",
                    compression_level=1,
                    statistics=False,
                    metadata={PACKED_MARK: str(VERSION)},
                )
                archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), content.getbuffer())
    return packed.getvalue()
