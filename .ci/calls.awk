# Fails when two files of one program call each other. It reads `nm -A -P -g` of the objects.

{ sub(/\.o:$/, ".c", $1) }
$3 == "U" { used[$1, $2] }
$3 == "T" { defined_in[$2] = $1 }

END {
    for (use in used) {
        split(use, part, SUBSEP)
        if (part[2] in defined_in)
            calls[part[1], defined_in[part[2]]] = part[2]
    }
    for (call in calls) {
        split(call, file, SUBSEP)
        if (file[1] < file[2] && (file[2], file[1]) in calls) {
            print file[1] " calls " calls[call] " of " file[2] ", which calls " calls[file[2], file[1]]
            failed = 1
        }
    }
    exit failed
}
