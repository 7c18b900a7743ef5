// Written by tools/dev/record_generator.py. Do not edit.
"68bee068f4e4de63a8bbfced7423878d"
