"""The name that the Snakefile of release 1's projects imports. See workflow/rules/requests.smk."""

from mimicdp import WORKFLOW

RULES = WORKFLOW.parent / "rules"
