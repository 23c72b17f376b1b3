"""The smallest inputs that each command takes."""

LABELS = ["[red]a\x1b[2J"] + ["=b"] * 4 + ["c"] * 7 + ["d"] * 10

FILES = {
    "labels.txt": "\n".join(LABELS),
    "sites.csv": "site,soil,a,b,c,d\nw,clay,1,4,7,10\nx,clay,1,1,9,11\ny,sand,2,4,6,10\nz,sand,1,6,7,8\n",
    "table.csv": "x,y\n" + "0,0\n0,0\n0,1\n1,1\n1,0\n0,0\n",
    "spikes.csv": "unit,time\na,0.1\na,0.5\nb,0.3\nb,0.9\n",
    "family.fasta": ">a\nACDE\n>b\nACFG\n>c\nHIDE\n",
}

COMMANDS = {
    "analyze": "labels.txt --resamples 0",
    "entropy": "labels.txt",
    "information": "table.csv --method plugin --permutations 99",
    "divergence": "sites.csv",
    "rarefy": "sites.csv -s resolution",
    "compare": "sites.csv --group soil",
    "powerlaw": "labels.txt --observations",
    "select": "table.csv -n 1 --runs 2",
    "group": "table.csv",
    "cluster": "table.csv --holds labelings",
    "multiscale": "spikes.csv",
    "network": "table.csv",
    "contacts": "family.fasta",
    "convergence": "-p uniform:10 -s 1e3 -e plugin --samples 4000",
    "frontier": "22 --mu 1",
}
