"""Every timing, one group after another. Run: python -m bench [LARGE_REPOSITORY]"""

import subprocess
import sys

TAKE_A_REPOSITORY = ("steps", "tools", "snapshots")
GROUPS = ("steering", "requests", "commands", "sessions", "sandbox", *TAKE_A_REPOSITORY)

failed = []
for group in GROUPS:
    print(f"\n== {group}", flush=True)
    repository = sys.argv[1:] if group in TAKE_A_REPOSITORY else []
    if subprocess.run([sys.executable, "-m", f"bench.{group}", *repository]).returncode:
        failed.append(group)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
