"""Where Azure, Bedrock and Vertex differ from the APIs that they resell."""

import base64
import hmac
import json
import re
import struct
from hashlib import sha256
from urllib.parse import quote
from zlib import crc32

from tests.loopback._anthropic import Anthropic
from tests.loopback._openai import OpenAI
from tests.loopback._responses import Responses
from tests.loopback._script import Raw


class Azure(OpenAI):
    name = "azure"
    family = r"."

    def bad_key(self, key):
        return self.error(401, "Access denied due to invalid subscription key.", "401")

    def no_model(self, model):
        message = "The API deployment for this resource does not exist."
        return self.error(404, message, "DeploymentNotFound")


class AzureResponses(Azure, Responses):
    pass


class _CloudClaude(Anthropic):
    fields = Anthropic.fields | {"anthropic_version"}

    def version(self, ask):
        return ask.body.get("anthropic_version")


class Bedrock(_CloudClaude):
    name = "bedrock"
    family = r"(\w+\.)?anthropic\.claude-|arn:aws:bedrock:"
    old_version = "bedrock-2023-05-31"

    def error(self, status, message):
        return Raw({"message": message}, status)

    def bad_key(self, key):
        return self.error(403, "The security token included in the request is invalid.")

    def no_model(self, model):
        return self.error(404, "This model version has reached the end of its life.")


class Vertex(_CloudClaude):
    name = "vertex"
    old_version = "vertex-2023-10-16"
    path = (
        "projects/{project}/locations/{region}/publishers/anthropic/models/"
        "{model}:{call:rawPredict|streamRawPredict}"
    )

    def bad_key(self, key):
        message = "Request had invalid authentication credentials."
        return Raw([{"error": {"code": 401, "message": message, "status": "UNAUTHENTICATED"}}], 401)

    def no_model(self, model):
        message = f"Publisher Model `publishers/anthropic/models/{model}` not found."
        return Raw([{"error": {"code": 404, "message": message, "status": "NOT_FOUND"}}], 404)


def event_stream(events):
    """AWS's binary frames. An event whose name ends in Exception goes as one."""
    frames = b"".join(_frame(name, data) for name, data in events)
    return Raw(frames, content_type="application/vnd.amazon.eventstream")


def _frame(name, data):
    headers = {":message-type": "exception", ":exception-type": name}
    if not name.endswith("Exception"):
        headers = {":message-type": "event", ":event-type": "chunk"}
        data = {"bytes": base64.b64encode(json.dumps(data).encode()).decode()}
    head = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode())
        for k, v in headers.items()
    )
    payload = json.dumps(data).encode()
    frame = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    frame += struct.pack(">I", crc32(frame)) + head + payload
    return frame + struct.pack(">I", crc32(frame))


def signer_of(request, content, keys):
    """Checks a version 4 signature against the request as it arrived, without botocore."""
    pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    found = re.fullmatch(pattern, request.headers.get("Authorization", ""))
    if not found or found[1] not in keys:
        return None
    access_key, scope, names, signature = found.groups()
    headers = "".join(f"{name}:{request.headers.get(name)}\n" for name in names.split(";"))
    path, _, query = request.raw_path.partition("?")
    canonical = "\n".join(("POST", quote(path), query, headers, names, sha256(content).hexdigest()))
    digest = sha256(canonical.encode()).hexdigest()
    signed = "\n".join(("AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], scope, digest))
    key = f"AWS4{keys[access_key]}".encode()
    for part in (*scope.split("/"), signed):
        key = hmac.digest(key, part.encode(), "sha256")
    return access_key if key.hex() == signature else None
