// Written by tools/dev/record_generator.py. Do not edit.
"1fe337bcc5912e100a80a4882ceb9fef"
