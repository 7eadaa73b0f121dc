from mimicdp.commands.check import checked
from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.core.logs import job
from mimicdp.workflow.ownership import OwnedFiles, staging

settings = snakemake.params.settings


def publish(findings):
    with staging(settings.results_dir) as out, OwnedFiles.locked(settings.results_dir) as ledger:
        write_text(out / "logs/check.txt", findings)
        ledger.publish(out)


with job(snakemake.log.job):
    try:
        publish(checked(settings))
    except InputError as error:
        publish(str(error))
        raise
