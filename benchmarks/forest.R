# Grows forests on the data that forest.py wrote:  Rscript forest.R FOLDER N_FEATURES SETTING TREES LEAF THREADS
# Prints the seconds to grow them, and writes the test patients' risks. Everything optional is switched off.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
setting <- strsplit(arguments[3], " ")[[1]]
n_features <- as.integer(arguments[2])
n_trees <- as.integer(arguments[4])
leaf <- as.integer(arguments[5])
threads <- as.integer(arguments[6])
features <- function(name) {
  path <- file.path(folder, name)
  as.data.frame(matrix(readBin(path, "double", file.size(path) / 8), ncol = n_features, byrow = TRUE))
}
training <- cbind(read.csv(file.path(folder, "outcome.csv")), features("training.bin"))
test <- features("test.bin")
mtry <- floor(sqrt(n_features))
n_times <- 20 # both packages are faster on a coarse grid of times

if (setting[1] == "ranger") {
  library(ranger)
  seconds <- system.time(forest <- ranger(
    data = training, dependent.variable.name = "time", status.variable.name = "event", splitrule = setting[2],
    num.trees = n_trees, mtry = mtry, min.node.size = 2 * leaf, min.bucket = leaf, time.interest = n_times,
    oob.error = FALSE, num.threads = threads, seed = 1, verbose = FALSE
  ))
  risk <- rowSums(predict(forest, test, num.threads = threads)$chf)
} else {
  options(rf.cores = threads)
  library(randomForestSRC)
  seconds <- system.time(forest <- rfsrc(
    Surv(time, event) ~ ., training,
    ntree = n_trees, mtry = mtry, nodesize = leaf, splitrule = setting[2], nsplit = as.integer(setting[3]),
    ntime = n_times, perf.type = "none", save.memory = TRUE, seed = -1
  ))
  risk <- predict(forest, test, perf.type = "none")$predicted
}
writeBin(as.numeric(risk), file.path(folder, "risk.bin"))
cat(seconds[["elapsed"]], "\n")
