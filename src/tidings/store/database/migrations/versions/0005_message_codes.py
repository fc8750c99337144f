"""The code and values of each revision's messages, beside their words."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# Revisions that are withdrawn in one act now share its time. Each used to be stamped by itself.
_WITHDRAWN_TOGETHER = """
UPDATE revisions SET changed_at = (
    SELECT MAX(o.changed_at) FROM revisions o
    WHERE o.state = 'withdrawn' AND o.sst_id = revisions.sst_id AND o.reason = revisions.reason)
WHERE state = 'withdrawn'
"""


def upgrade() -> None:
    for name in ("reason_code", "withheld_code"):
        op.add_column("revisions", sa.Column(name, sa.Text()))
    op.execute(_WITHDRAWN_TOGETHER)
