# Writes inext.json: `Rscript inext.R > inext.json`. The spiders are those of Sackett et al. 2011, as shipped with iNEXT.
library(iNEXT)
data(spider)
samples <- list(
  girdled = spider$Girdled,
  logged = spider$Logged,
  no_doubletons = c(30, 9, 4, 3, 1, 1, 1, 1, 1),
  long_tail = floor(900 / (1:400)^1.1)
)
numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ", "), "]")
entries <- sapply(names(samples), function(name) {
  counts <- samples[[name]]
  n <- sum(counts)
  sizes <- sort(unique(c(1, 2, 10, floor(n * c(0.1, 0.3, 0.5, 0.9)), n - 1, n, n + 1, 2 * n, 10 * n)))
  curves <- estimateD(counts, q = 0:2, base = "size", level = sizes, nboot = 0)
  spectrum <- table(counts)
  fields <- c(
    frequency = numbers(as.numeric(names(spectrum))),
    multiplicity = numbers(spectrum),
    size = numbers(curves$m[curves$Order.q == 0]),
    hill_0 = numbers(curves$qD[curves$Order.q == 0]),
    hill_1 = numbers(curves$qD[curves$Order.q == 1]),
    hill_2 = numbers(curves$qD[curves$Order.q == 2]),
    coverage = numbers(curves$SC[curves$Order.q == 0]),
    chao1 = ChaoRichness(counts)$Estimator
  )
  sprintf('"%s": {\n%s\n}', name, paste(sprintf('  "%s": %s', names(fields), fields), collapse = ",\n"))
})
cat(sprintf('{"source": "iNEXT %s on R %s, by inext.R", "samples": {\n', packageVersion("iNEXT"), getRversion()))
cat(paste(entries, collapse = ",\n"), "\n}}\n", sep = "")
