"""The release of `openmapstack` whose commands, records and check API we provide."""

from typing import Final

from oms_checks import __version__

MATCHED_VERSION = "0.4.0"
PACKAGE_VERSION = (
    f"{MATCHED_VERSION}+oms.{__version__}"  # consumers compare its first three numbers
)
CHECK_API_VERSION: Final = "openmapstack-check-api/v1"
PROJECT_SCHEMA: Final = "openmapstack-project/v1"
API_INFO_SCHEMA: Final = "openmapstack-api-info/v1"
CHECK_RESULT_SCHEMA: Final = "openmapstack-check-result/v1"
VERIFY_RESULT_SCHEMA: Final = "openmapstack-verify-result/v1"
STATUSES = ("passed", "failed", "warning", "not_testable")
