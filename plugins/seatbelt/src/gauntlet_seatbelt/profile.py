"""A policy in the language of macOS's sandbox, in which the last rule that matches decides."""

import re
from collections.abc import Iterator
from pathlib import Path

from gauntlet import Policy

# No service that opens programs, such as launchd or Apple events, and not the keychain.
_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read system-socket)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """\
(allow network-outbound (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""


def profile(policy: Policy) -> str:
    return "\n".join([_BASE, *([_NETWORK] if policy.network else []), *_path_rules(policy)])


def _path_rules(policy: Policy) -> Iterator[str]:
    rules = policy.rules()
    for path, kind in rules:
        place = f"(subpath {_quoted(path)})"
        if kind == "writable":
            yield f"(allow file-read* file-write* network-bind network-outbound {place})"
        elif kind == "readable":
            yield f"(allow file-read* {place})"
            yield f"(deny file-write* {place})"
            if path.is_socket():
                yield f"(allow network-outbound (literal {_quoted(path)}))"
        else:
            # Metadata stays readable, as a path is resolved through the folders above it.
            yield f"(deny file-read-data file-read-xattr file-write* network-outbound {place})"
    # Rules go by name, so renaming a folder would free what is protected in it.
    writable = [path for path, kind in rules if kind == "writable"]
    for folder in sorted({*writable, *(parent for path, _ in rules for parent in path.parents)}):
        if any(map(folder.is_relative_to, writable)):
            yield f"(deny file-write-unlink (literal {_quoted(folder)}))"


def _quoted(path: Path) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(path)) + '"'
