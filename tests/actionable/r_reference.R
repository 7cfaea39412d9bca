# Writes r_reference.json: Rscript r_reference.R
set.seed(7)
vector <- function(x) paste0("[", paste(sprintf("%.17g", x), collapse = ","), "]")
object <- function(...) {
  fields <- list(...)
  paste0("{", paste0('"', names(fields), '":', fields, collapse = ","), "}")
}
association <- function(n, n_strata, shift) {
  stratum <- sample(n_strata, n, replace = TRUE)
  first <- rbinom(n, 1, stratum / (n_strata + 2))
  second <- rbinom(n, 1, plogis(-2 + 2 * stratum / n_strata + shift * first))
  counts <- table(first, second, stratum)
  object(
    first = vector(first), second = vector(second), stratum = vector(stratum - 1),
    p = vector(mantelhaen.test(counts, exact = TRUE)$p.value), odds_ratio = vector(mantelhaen.test(counts)$estimate)
  )
}
cases <- c(association(60, 3, 0), association(200, 8, 1), association(300, 5, -3), association(400, 12, 0.3))
hits <- c(0, 1, 46, 287, 20)
n <- c(36, 507, 367, 492, 20)
limits <- mapply(function(x, n) binom.test(x, n)$conf.int, hits, n)
writeLines(object(
  version = paste0('"', R.version.string, '"'),
  association = paste0("[", paste(cases, collapse = ","), "]"),
  hits = vector(hits), n = vector(n), low = vector(limits[1, ]), high = vector(limits[2, ]),
  screened = vector(30 + qnbinom(0.9, 30, (hits / n)[-1]))
), "r_reference.json")
