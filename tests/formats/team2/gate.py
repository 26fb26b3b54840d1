"""Gates the team's own client from Python."""

import sys

import symgate

run = symgate.run(model="house", select="tickets", model_option={"up_to": int(sys.argv[1])})
missed = [row["row"] for row in run.rows() if row["outcome"] != "correct"]
print(run.verdict, run.summary["pooled"][0]["lost"], len(missed))
sys.exit(symgate.load_run(run.folder).verdict != "pass")
