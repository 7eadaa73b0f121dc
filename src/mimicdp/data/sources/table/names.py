"""What the name of a column, as a key, says about its role."""

import re

_NUMBER = r"(id|key|nbr|nr|no|num|number)"
UNNAMED = re.compile(r"|unnamed:_\d+|_index_level_\d+_")
# Alone, "pt" is a clotting time, and "member" may be a yes or no.
PATIENT = re.compile(
    rf"patient|subject|person|participant|(.*[_.])?mrn|uniquepid|usubjid|pid|nhs_?{_NUMBER}"
    rf"|(.*[_.])?(patient|subject|person|participant|member|pat|pt|subj)[_.-]?(id|key|uuid|code)"
    rf"|(patient|subject|person|participant|member|pat|pt|subj|medical_record)[_.-]?{_NUMBER}"
)
# These are ids whatever their values.
SURE_ID = re.compile(
    r"id|uu?id|(record|(icu|patientunit)?stay|encounter|case|admission|hadm|row|study)[_.-]?id"
)
# These are ids if their values are many.
ID = re.compile(
    rf"{SURE_ID.pattern}|.*[_.]id|index|(record|stay|visit|encounter|case|admission|row)_?{_NUMBER}?"
)
DIAGNOSIS = re.compile(r"icd.*|(diag|diagnosis|dx)_?\d*")
CODE = re.compile(rf".*[_.](id|code)|{DIAGNOSIS.pattern}")
SUBGROUP = re.compile(r"sex|gender|age|race|ethnicity|care_?unit")
