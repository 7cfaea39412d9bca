# Writes r_reference.json, so that the tests need no R:  Rscript tests/stats/r_reference.R
library(survival)
library(metafor)
library(jsonlite)
set.seed(1)

simulate <- function(n, rounding, follow_up) {
  d <- data.frame(x = round(rnorm(n), 3), age = round(rnorm(n, 60, 10)), group = rbinom(n, 1, 0.15))
  death <- rexp(n, exp(0.5 * d$x + 0.02 * (d$age - 60) + 0.6 * d$group) / 1000)
  censor <- runif(n, 0, follow_up)
  d$time <- floor(pmin(death, censor) / rounding) * rounding
  d$event <- as.integer(death <= censor)
  d$spared <- as.integer(seq_len(n) %in% head(which(d$event == 0 & d$time > 0), 8))
  d
}

describe <- function(d) {
  y <- Surv(d$time, d$event)
  control <- coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 100)
  null <- coxph(y ~ d$age, control = control)
  fit <- coxph(y ~ d$age + d$x, control = control)
  grouped <- coxph(y ~ d$age + d$group, control = control)
  profile <- function(v, b) coxph(y ~ d$age + offset(b * v), control = control)$loglik[2]
  limit <- function(v, top, range) uniroot(function(b) 2 * (top - profile(v, b)) - qchisq(0.95, 1), range, tol = 1e-10)$root
  top <- profile(d$spared, -30)
  at <- function(b) coxph(y ~ d$spared, init = b, control = coxph.control(iter.max = 0))
  firth <- optimize(function(b) at(b)$loglik[2] - log(at(b)$var[1]) / 2, c(-8, 4), maximum = TRUE, tol = 1e-9)$maximum
  curve <- survfit(y ~ 1, conf.type = "log-log")
  means <- summary(curve, rmean = 500)$table
  list(
    data = d, coef = coef(fit)[[2]], se = sqrt(fit$var[2, 2]),
    p = pchisq(2 * (fit$loglik[2] - null$loglik[2]), 1, lower.tail = FALSE),
    zph_p = cox.zph(fit)$table[2, "p"],
    group_coef = coef(grouped)[[2]],
    group_low = limit(d$group, grouped$loglik[2], coef(grouped)[[2]] + c(-5, 0)),
    group_high = limit(d$group, grouped$loglik[2], coef(grouped)[[2]] + c(0, 5)),
    spared_high = limit(d$spared, top, c(-20, 5)),
    spared_p = pchisq(2 * (top - null$loglik[2]), 1, lower.tail = FALSE),
    firth = c(firth, sqrt(at(firth)$var[1])),
    log_rank = survdiff(y ~ d$group)$chisq, log_rank_three = survdiff(y ~ cut(d$x, c(-9, -0.5, 0.5, 9)))$chisq,
    survival = curve$surv, lower = curve$lower, upper = curve$upper,
    rmst = unname(means[c("rmean", "se(rmean)")]), median = means[["median"]],
    concordance = concordance(y ~ d$x, reverse = TRUE)$concordance
  )
}

studies <- list(log_hr = c(0.1, 0.45, -0.2, 0.7, 0.3), se = c(0.1, 0.2, 0.15, 0.25, 0.12))
pooled <- rma(studies$log_hr, sei = studies$se, method = "DL")
reach <- qt(0.975, 3) * sqrt(pooled$tau2 + pooled$se^2)
p <- c(0.001, 0.04, 0.03, 0.5, 0.03, 0.9)
write_json(list(
  versions = c(R.version.string, paste("survival", packageVersion("survival")), paste("metafor", packageVersion("metafor"))),
  few_ties = describe(simulate(120, 1, 3000)),
  heavy_ties = describe(simulate(120, 200, 3000)),
  heavy_censoring = describe(simulate(150, 1, 600)),
  pooling = c(studies, list(
    limits = exp(c(pooled$b, pooled$ci.lb, pooled$ci.ub, pooled$b[1] + c(-reach, reach))), i_squared = pooled$I2 / 100
  )),
  corrections = list(p = p, bh = p.adjust(p, "BH"), holm = p.adjust(p, "holm")),
  even_median = summary(survfit(Surv(1:4, rep(1, 4)) ~ 1))$table[["median"]],
  resting_median = summary(survfit(Surv(c(1, 2, 5, 9), c(1, 1, 0, 0)) ~ 1))$table[["median"]]
), "tests/stats/r_reference.json", digits = NA, auto_unbox = TRUE, dataframe = "columns", na = "null")
