"""Fails unless, in the JUnit reports named, each row of the imported build passed a test of its own."""

import re
import sys
from xml.etree import ElementTree

from acl.core import _native, registry

passed = {
    word
    for report in sys.argv[1:]
    for case in ElementTree.parse(report).iter("testcase")
    if not any(child.tag in ("skipped", "failure", "error") for child in case)
    for word in re.findall(r"\w+", case.attrib["name"])
}
rows = registry.compiled_rows()
if missing := [row.name for row in rows if row.name not in passed]:
    sys.exit(f"no emulated CPU tested these rows: {', '.join(missing)}")
# No kernel needs SVE2 yet; any other absent feature means that the build dropped a target.
if absent := _native.cpu_features() - {"sve2"} - {feature for row in rows for feature in row.features}:
    sys.exit(f"the build has no row for {', '.join(sorted(absent))}")
print(f"all {len(rows)} rows passed")
