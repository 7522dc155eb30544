# Fails when a file of src/ or cuda/ includes a header against the direction of the layers.

BEGIN {
    may_include["util"] = ""
    may_include["format"] = "util"
    may_include["protocol"] = "util format"
    may_include["ranker"] = "util format"
    may_include["device"] = "util format"
    may_include["cuda"] = "util format device"
    may_include["train/data"] = "util format protocol ranker device"
    may_include["train/relations"] = may_include["train/data"] " train/data"
    may_include["train/embed"] = may_include["train/relations"] " train/relations"
    may_include["train/ranker"] = may_include["train/embed"] " train/embed"
    may_include["train/main"] = may_include["train/ranker"] " train/ranker"
    may_include["pg"] = "util format protocol ranker"
}

function complain(text) {
    print FILENAME ":" FNR ": " text
    failed = 1
}

# The directory of a retriever holds its share of three layers.
function layer_of(path,    folder) {
    # Serving runs some row kernels too.
    if (path ~ /^device\/kernel\//)
        return "format"
    if (path ~ /^retrievers\/(table\.h|[a-z_]+\/stored\.[ch])$/)
        return "format"
    if (path ~ /^retrievers\//)
        return path ~ /\/train\// ? "train/ranker" : "ranker"
    split(path, folder, "/")
    return folder[1] == "train" ? "train/" folder[2] : folder[1]
}

FNR == 1 {
    layer = layer_of(FILENAME ~ /^src\// ? substr(FILENAME, 5) : FILENAME)
    if (!(layer in may_include) && FILENAME !~ /\.mk$/)
        complain("the layer \"" layer "\" has no rule in .ci/includes.awk")
}

/^# *include/ {
    header = $0
    sub(/^# *include *["<]/, "", header)
    sub(/[">].*/, "", header)
    included = layer_of(header)
    if (included == "..")
        complain("name headers from src/, not by \"..\"")
    else if (included in may_include && included != layer &&
             !index(" " may_include[layer] " ", " " included " "))
        complain(layer " may not include " header)
    else if (header ~ /^postgres(_fe)?\.h$/ && layer != "pg")
        complain("only pg may include PostgreSQL's headers")
}

END { exit failed }
