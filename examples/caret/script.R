library(caret)
set.seed(1)
cases <- twoClassSim(250)
training <- cases[1:150, ]
testing <- cases[151:250, ]

control <- trainControl("boot", number = 10, classProbs = TRUE,
                        summaryFunction = twoClassSummary, savePredictions = "all")
set.seed(2)
lda <- train(Class ~ ., training, method = "lda", metric = "ROC", trControl = control)
set.seed(2)
knn <- train(Class ~ ., training, method = "knn", metric = "ROC", trControl = control,
             tuneGrid = data.frame(k = c(5, 9)))

confusionMatrix(knn)
twoClassSummary(lda$pred, lev = levels(training$Class))
fits <- resamples(list(LDA = lda, kNN = knn))
summary(fits, metric = "ROC")
summary(diff(fits, metric = "ROC"))
held_out <- data.frame(pred = predict(lda, testing), obs = testing$Class)
confusionMatrix(held_out$pred, held_out$obs)
print(knn)

write.csv(lda$pred, "lda.csv")
write.csv(knn$pred, "knn.csv")
write.csv(held_out, "held_out.csv")
