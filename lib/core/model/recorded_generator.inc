// Written by tools/dev/record_generator.py. Do not edit.
"101e28b08f5779797923a1fad7a5044c"
