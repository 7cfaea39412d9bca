# Writes accuracy.json: Rscript tests/models/accuracy.R
library(survival)
set.seed(6)
n <- 120
risk <- round(rnorm(n), 1)
death <- rexp(n, exp(0.8 * risk) / 20)
censoring <- runif(n, 1, 50)
time <- ceiling(pmin(death, censoring))
event <- as.integer(death <= censoring)
harrell <- concordance(Surv(time, event) ~ risk, reverse = TRUE)
uno <- concordance(Surv(time, event) ~ risk, reverse = TRUE, timewt = "n/G2", ymax = 25)
fit <- coxph(Surv(time, event) ~ risk, ties = "breslow", init = 1, control = coxph.control(iter.max = 0))
curve <- summary(survfit(fit, newdata = data.frame(risk = 0)), times = c(5, 15, 25))
fields <- list(
  time = time, event = event, risk = risk, c_index = harrell$concordance, se = sqrt(harrell$var),
  uno_c = uno$concordance, baseline_hazard = curve$cumhaz
)
listed <- sapply(fields, function(values) paste(format(values, digits = 15, trim = TRUE), collapse = ","))
made_by <- sprintf('"made_by":"R %s, survival %s"', getRversion(), packageVersion("survival"))
writeLines(paste0("{", paste(c(made_by, sprintf('"%s":[%s]', names(listed), listed)), collapse = ","), "}"), "tests/models/accuracy.json")
