// Written by tools/dev/record_frameworks.py from real wheels. Do not edit.

constexpr char kTriedSm[] = "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90 100 101 103 107 110 120 121";
constexpr char kTriedGfx[] = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250";

constexpr RecordedTriton kRecordedTritons[] = {
    {{3, 0, 0}, "12.4.99", "12.4.99", "", 0, "12.5", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a", "gfx908 gfx90a gfx942 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 4, 0},
    {{3, 1, 0}, "12.4.99", "12.4.99", "", 0, "12.5", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a", "gfx908 gfx90a gfx942 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 4, 0},
    {{3, 2, 0}, "12.4.99", "12.4.99", "", 0, "12.6", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 4, 0},
    {{3, 3, 0}, "12.4.99", "12.8.61", "TRITON_PTXAS-BLACKWELL_PATH", 100, "12.9", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a 100a 101a 120a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 5, 0},
    {{3, 3, 1}, "12.4.99", "12.8.61", "TRITON_PTXAS-BLACKWELL_PATH", 100, "12.9", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a 100a 101a 120a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 5, 0},
    {{3, 4, 0}, "12.8.93", "12.8.93", "", 0, "12.9", "50 52 53 60 61 62 70 72 75 80 86 87 89 90a 100a 101a 103a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 5, 9},
    {{3, 5, 0}, "12.8.93", "12.8.93", "", 0, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 110a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 0, 10},
    {{3, 5, 1}, "12.8.93", "12.8.93", "", 0, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 110a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 0, 10},
    {{3, 6, 0}, "12.8.93", "12.9.86", "TRITON_PTXAS_BLACKWELL_PATH", 100, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 110a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250", 0, 10},
    {{3, 7, 0}, "12.8.93", "13.1.80", "TRITON_PTXAS_BLACKWELL_PATH", 100, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 110a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250", 0, 10},
    {{3, 7, 1}, "12.8.93", "13.1.80", "TRITON_PTXAS_BLACKWELL_PATH", 100, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 110a 120a 121a", "gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250", 0, 10},
    {{3, 8, 0}, "12.9.86", "13.3.33", "TRITON_PTXAS_BLACKWELL_PATH", 100, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 107a 110a 120a 121a", "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250", 0, 10},
    {{3, 9, 0}, "12.9.86", "13.4.59", "TRITON_PTXAS_BLACKWELL_PATH", 90, "", "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90a 100a 101a 103a 107a 110a 120a 121a", "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx1250", 0, 11},
};

constexpr RecordedJax kRecordedJaxes[] = {
    {{0, 4, 35}, 12, ""},
    {{0, 6, 2}, 12, ""},
    {{0, 10, 2}, 13, "101"},
    {{0, 10, 2}, 12, "101 110"},
    {{0, 12, 1}, 13, "70 72"},
};
