# Times R on the data that kernels.py wrote:  Rscript peers.R cox|cges FOLDER N_GENES N_PERMUTATIONS
# Prints the seconds, and a result that kernels.py compares with its own.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
outcome <- read.csv(file.path(arguments[2], "outcome.csv"))
n_genes <- as.integer(arguments[3])
genes <- matrix(readBin(file.path(arguments[2], "genes.bin"), "double", n_genes * nrow(outcome)), nrow(outcome))
y <- Surv(outcome$time, outcome$event)

cox_z <- function(gene) {
  fit <- coxph.fit(genes[, gene, drop = FALSE], y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE)
  fit$coefficients / sqrt(fit$var[1])
}
cges_chi2 <- function(y) {
  weights <- apply(genes, 2, function(x) {
    fit <- coxph(y ~ x, ties = "breslow")
    sign(coef(fit)) * sqrt(fit$score)
  })
  linear <- genes %*% weights
  survdiff(y ~ I(linear >= median(linear)))$chisq
}

seconds <- system.time(result <- if (arguments[1] == "cox") {
  vapply(seq_len(n_genes), cox_z, 0)
} else {
  c(cges_chi2(y), replicate(as.integer(arguments[4]) - 1, cges_chi2(y[sample(nrow(y))])))
})[["elapsed"]]
cat(seconds, format(result[1], digits = 15), "\n")
