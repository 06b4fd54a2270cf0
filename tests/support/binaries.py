"""The least of each binary format that nodelint reads."""

import base64
import struct
import time

INFORMATION = b"\xff Go buildinf:\x08\x02"
KUBELET = INFORMATION + b"path\tk8s.io/kubernetes/cmd/kubelet\n"


def elf(sections):
    names = b"\0".join(sections) + b"\0"
    offset, rows = 64 + 64 * (len(sections) + 1), []
    for name, content in [*sections.items(), (b"", names)]:
        rows.append(struct.pack("<I20xQQ24x", names.find(name + b"\0"), offset, len(content)))
        offset += len(content)
    header = b"\x7fELF\x02\x01".ljust(40, b"\0") + struct.pack("<Q12xHH", 64, len(rows), len(rows) - 1)
    return b"".join([header, *rows, *sections.values(), names])


def windows_program(sections):
    offset, rows = 64 + 24 + 40 * len(sections), []
    for name, content in sections.items():
        rows.append(struct.pack("<8s8xII16x", name, len(content), offset))
        offset += len(content)
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I4s2xH12xH2x", 64, b"PE", len(rows), 0)
    return b"".join([header, *rows, *sections.values()])


def rpm_header(version):
    return struct.pack(">II4I", 1, len(version) + 1, 1001, 6, 0, 1) + version.encode() + b"\0"


def certificate_der(days_left):
    """Only what comes before the subject, which is all that is read."""

    def element(tag, body):
        return bytes([tag, 0x81, len(body)]) + body

    end = time.strftime("%y%m%d%H%M%SZ", time.gmtime(time.time() + days_left * 86_400)).encode()
    validity = element(0x30, element(0x17, b"200101000000Z") + element(0x17, end))
    signed = element(0xA0, element(2, b"\2")) + element(2, b"\1") + element(0x30, b"") * 2 + validity
    return element(0x30, element(0x30, signed))


def pem(der):
    return f"-----BEGIN CERTIFICATE-----\n{base64.encodebytes(der).decode()}-----END CERTIFICATE-----\n"


def cri_status(config):
    """What containerd sends in answer to Status: HTTP/2 frames round a protobuf message. `config` is short JSON."""

    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    def frame(kind, flags, payload):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, 1]) + payload

    message = field(2, field(1, b"config") + field(2, config))
    return frame(4, 0, b"") + frame(0, 0, len(message).to_bytes(5, "big") + message) + frame(1, 5, b"")
