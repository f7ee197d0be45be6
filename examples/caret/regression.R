library(caret)
set.seed(1)
cases <- data.frame(size = runif(60, 40, 160), age = runif(60, 0, 50))
cases$price <- round(3 * cases$size - 2 * cases$age + rnorm(60, sd = 30), 1)

control <- trainControl("cv", number = 5, savePredictions = "all", selectionFunction = "oneSE")
set.seed(2)
tree <- train(price ~ ., cases, method = "rpart", trControl = control,
              tuneGrid = data.frame(cp = c(0.01, 0.05, 0.2)))
set.seed(2)
linear <- train(price ~ ., cases, method = "lm", trControl = control)

print(tree)
postResample(linear$pred$pred, linear$pred$obs)
summary(diff(resamples(list(Linear = linear, Tree = tree)), metric = "RMSE"))

write.csv(tree$pred, "tree.csv")
write.csv(linear$pred, "linear.csv")
